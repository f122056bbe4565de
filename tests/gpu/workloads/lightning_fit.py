"""Lightning with loader workers. Where MPI is installed, it starts MPI's daemon too."""

import lightning
import torch


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def training_step(self, batch, _):
        return self.layer(batch[0]).square().mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


if __name__ == "__main__":
    data = torch.utils.data.TensorDataset(torch.randn(512, 8))
    trainer = lightning.Trainer(
        max_epochs=2, devices=1, logger=False, enable_checkpointing=False, enable_progress_bar=False
    )
    trainer.fit(Model(), torch.utils.data.DataLoader(data, 8, num_workers=2))
