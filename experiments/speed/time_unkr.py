"""Time unKR's PASSLEAF step at the sizes of time_passleaf.py: python time_unkr.py NL27K_TRAIN_TSV

unKR's pins conflict with torch 2.13. In an environment of its own, install torch, numpy, pandas, scipy, scikit-learn,
ipython, gensim, torchmetrics, tensorboard, fsspec, future, pyyaml, tqdm, pyDeprecate==0.3.1 and 'setuptools<70'.
Then add, with --no-deps, unKR==1.0.3 and pytorch-lightning==1.5.10.
"""

import sys
import time
from argparse import Namespace

import pandas as pd
import torch
from cases import WARM_UP_STEPS
from unKR.lit_model import PASSLEAFLitModel
from unKR.model import PASSLEAF

BATCH, NEGATIVES, POOL = 512, 20, 200_000  # its pool is a list of tensors, so ten million would not fit

if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], sep="\t", header=None)
    (ends, entities), (kinds, relations) = pd.factorize(pd.concat([table[0], table[2]])), pd.factorize(table[1])
    columns = ends[: len(table)], kinds, ends[len(table) :], table[3].to_numpy()
    facts = torch.stack([torch.tensor(column, dtype=torch.float64) for column in columns], 1)
    model = {"passleaf_score_function": "ComplEx", "emb_dim": 256, "num_ent": len(entities), "num_rel": len(relations)}
    pool = {"T_new_semi": 20, "T_semi_train": 30, "alpha_PASSLEAF": 0.02, "max_pool": 10**7, "num_neg": NEGATIVES}
    settings = Namespace(**model, **pool, optim_name="Adam", loss_name="PASSLEAF_Loss", gpu="cpu", filter_flag=False)
    module = PASSLEAFLitModel(PASSLEAF(settings), settings)
    module.train_epoch, module.log = 100, lambda *_, **__: None
    module.pool.extend(facts[torch.randint(len(facts), (POOL,))])
    optimiser, ends_at = torch.optim.Adam(module.parameters(), fused=True), [time.perf_counter()]
    while len(ends_at) <= WARM_UP_STEPS or ends_at[-1] - ends_at[WARM_UP_STEPS] < 6:
        rows, drawn = facts[torch.randint(len(facts), (BATCH,))], torch.randint(len(entities), (BATCH, NEGATIVES))
        batch = {"positive_sample": rows, "negative_sample": drawn, "ori_data": rows.tolist(), "mode": "tail-batch"}
        optimiser.zero_grad()
        module.training_step(batch, 0).backward()
        optimiser.step()
        ends_at.append(time.perf_counter())
    print("rows per second:", BATCH * (len(ends_at) - 1 - WARM_UP_STEPS) / (ends_at[-1] - ends_at[WARM_UP_STEPS]))
