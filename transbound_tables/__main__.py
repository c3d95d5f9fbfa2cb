from ._cli.program import main

raise SystemExit(main())
