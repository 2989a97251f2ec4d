"""5-fold cross-validation on digits beside scikit-learn, with only the import changed."""

from .race import race_processes, sized, table

MODULES = ("nn.sklearn", "sklearn.neural_network")

# A new process each time, so that ours loads LLVM and compiles on the clock.
SCRIPT = """
import sys, time, warnings
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import cross_val_score
from {module} import MLPClassifier

warnings.simplefilter("ignore", ConvergenceWarning)
x, y = load_digits(return_X_y=True)
x = (x / 16).astype({dtype!r})
start = time.perf_counter()
model = MLPClassifier((64,), random_state=int(sys.argv[1]), **{options})
scores = cross_val_score(model, x, y, cv=5)
print([float(scores.mean()), time.perf_counter() - start])
"""


def compare(dtype):
    """The median accuracy and time of each, run in turns with a new seed each round."""
    settings = {"dtype": dtype, "options": sized({}, {"max_iter": 1})}
    results = race_processes([SCRIPT.format(module=module, **settings) for module in MODULES])
    accuracies, (ours, peer) = [f"{x:.4f}" for x, _ in results], [t for _, t in results]
    return [dtype, *accuracies, f"{ours:.2f}", f"{peer:.2f}", f"{peer / ours:.1f}"]


def main():
    header = ["digits", "our accuracy", "scikit-learn's", "our seconds", "scikit-learn's"]
    table([*header, "times faster"], map(compare, ["float64", "float32"]))


if __name__ == "__main__":
    main()
