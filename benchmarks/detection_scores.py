"""The bundled detectors' scores on the public test photos, as their cards give them.

.venv-bench/bin/python benchmarks/detection_scores.py DATA
"""

import sys
from pathlib import Path

from trapline.models.evaluation import score_table
from trapline.models.public_sets import moth_tests, sticky_tests
from trapline.shared.vision.detector import Detector


def main():
    for mode, trials in (("sticky", sticky_tests), ("moth", moth_tests)):
        detector = Detector.load(mode)
        print(score_table([trial.run(detector) for trial in trials(Path(sys.argv[1]))]), end="\n\n")


if __name__ == "__main__":
    main()
