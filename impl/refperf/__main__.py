import sys

from refperf.cli import main

sys.exit(main())
