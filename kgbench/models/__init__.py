"""The LightningModules, in a folder for each paper.

| Folder       | Module           | Beside it                                           |
|--------------|------------------|-----------------------------------------------------|
| `korder/`    | `KOrderModule`   | `KbatModule`, `ConvKBModule`                        |
| `snri/`      | `SnriModule`     | `GrailModule`; its sampler is `negatives.Similarity` |
| `dskg/`      | `DskgModule`     | `RsnModule`                                         |
| `passleaf/`  | `PassleafModule` | `UkgeModule`, `CalibratedModule`                    |
| `rgcn/`      | `RgcnModule`     | GCN, GAT and GraphSAGE, as `model="gcn"` and so on  |
| `baselines/` | `ComplExModule`, `NbfNetModule` and the rest of `baselines/modules.py` | |

All derive from `contrastive.Contrastive`. Each is imported on first use, since `predict` needs no Lightning.
"""

from typing import Any

from kgbench import registry


def __getattr__(name: str) -> Any:
    for registered, (_, attribute) in registry.built_in()["module"].items():
        if attribute == name:
            return registry.find("module", registered)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [attribute for _, attribute in registry.built_in()["module"].values()]
