"""A Transformers training, of a tiny untrained model, that knows nothing of tfeventd.

with_transformers.py [FOLDER LEARNING_RATE LAYERS]
"""

import os
import sys

import torch
import transformers

os.environ["TENSORBOARD_LOGGING_DIR"] = sys.argv[1] if sys.argv[1:] else "logs"
rate, layers = (float(sys.argv[2]), int(sys.argv[3])) if sys.argv[1:] else (5e-5, 1)
transformers.set_seed(0)
config = transformers.GPT2Config(vocab_size=20, n_positions=8, n_embd=8, n_layer=layers, n_head=1)
data = [{"input_ids": row, "labels": row} for row in torch.randint(20, (16, 8))]
arguments = transformers.TrainingArguments(
    "output",
    use_cpu=True,
    learning_rate=rate,
    report_to="tensorboard",
    per_device_train_batch_size=4,
    num_train_epochs=2,
    logging_steps=1,
    eval_strategy="epoch",
    save_strategy="no",
)
model = transformers.GPT2LMHeadModel(config)
transformers.Trainer(model, arguments, train_dataset=data, eval_dataset=data).train()
