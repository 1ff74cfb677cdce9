from kgbench.cli import main

raise SystemExit(main())
