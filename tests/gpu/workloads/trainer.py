"""Trains a small Llama under Hugging Face's Trainer, and evaluates it half way.

With `profile`, it prints torch.profiler's GPU time a step for each operator, as JSON.
"""

import json
import sys
import tempfile

import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainerCallback, TrainingArguments

STEPS, BATCH, LENGTH, VOCABULARY = 24, 8, 512, 16000
PROFILED_STEPS = 4


def texts(count):
    tokens = torch.randint(VOCABULARY, (count, LENGTH))
    return [{"input_ids": each, "labels": each} for each in tokens]


def train(*callbacks):
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=4,
        num_attention_heads=16,
        use_cache=False,
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config)
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder,
            per_device_train_batch_size=BATCH,
            per_device_eval_batch_size=BATCH,
            max_steps=STEPS,
            bf16=True,
            eval_strategy="steps",
            eval_steps=STEPS // 2,
            prediction_loss_only=True,
            logging_strategy="no",
            save_strategy="no",
            report_to=[],
            disable_tqdm=True,
        )
        data = {"train_dataset": texts(STEPS * BATCH), "eval_dataset": texts(4 * BATCH)}
        Trainer(model=model, args=arguments, callbacks=list(callbacks), **data).train()


def print_operators(profiler):
    operators = {
        each.key: each.self_device_time_total * 1000 / PROFILED_STEPS
        for each in profiler.key_averages()
        if each.device_type == torch.autograd.DeviceType.CPU and "::" in each.key
    }
    print(json.dumps({"operators": operators}))


def train_profiled():
    schedule = torch.profiler.schedule(wait=4, warmup=2, active=PROFILED_STEPS, repeat=1)
    with torch.profiler.profile(schedule=schedule, on_trace_ready=print_operators) as profiler:

        class Stepper(TrainerCallback):
            def on_step_end(self, *_, **__):
                profiler.step()

        train(Stepper())


if __name__ == "__main__":
    torch.manual_seed(0)
    train_profiled() if "profile" in sys.argv else train()
