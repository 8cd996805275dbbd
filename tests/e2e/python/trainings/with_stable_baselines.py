"""A Stable-Baselines3 training that knows nothing of tfeventd."""

import numpy as np
from stable_baselines3 import PPO
from stable_baselines3.common.logger import HParam, Image

model = PPO("MlpPolicy", "CartPole-v1", n_steps=64, seed=0, device="cpu", tensorboard_log="logs")
model.learn(256)
model.logger.record("settings", HParam({"gamma": model.gamma}, {"train/loss": 0.0}))
model.logger.record("weights", model.policy.action_net.weight.detach())
model.logger.record("picture", Image(np.eye(4), "HW"))
model.logger.record("note", "done")
model.logger.dump(256)
model.logger.close()
