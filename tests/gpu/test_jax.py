"""JAX, which launches from its own threads and turns some programs into graphs."""

from harness import main
from judge import JudgedCase


class Jax(JudgedCase):
    def test_counts(self):
        command = self.python_workload("jax_layers.py", "jax", "jax_plugins")
        self.assert_matches_cupti(*command, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})


if __name__ == "__main__":
    main()
