"""Opens each pickle in a file of make.py's, importing both packages anew for each one."""

import pickle
import sys
from pathlib import Path

if __name__ == "__main__":
    for name, (pickled, _) in pickle.loads(Path(sys.argv[1]).read_bytes()).items():
        for module in list(sys.modules):
            if module.partition(".")[0] in ("autograd_core", "nn") or module == "tests.release.own":
                del sys.modules[module]
        print(name, file=sys.stderr)
        pickle.loads(pickled)
