"""ResNet-50 training in PyTorch: cuDNN, cuBLAS and the autograd thread."""

from harness import main
from judge import JudgedCase


class Resnet(JudgedCase):
    def test_counts(self):
        command = self.python_workload("torch_resnet.py", "torch", "torchvision")
        self.assert_matches_cupti(*command, env={"CUBLAS_WORKSPACE_CONFIG": ":4096:8"})


if __name__ == "__main__":
    main()
