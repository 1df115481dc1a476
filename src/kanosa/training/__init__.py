"""Training: one dataset, one trainer, and recipes that are lists of stages.

`train.train_model` chooses a recipe for the options and the corpus. The corpus is read into a
`dataset.Dataset`, whose shards stay with the workers. Each stage of the recipe asks the
`trainer.Trainer` to re-estimate the model, and `stages.run_recipe` keeps checkpoints between them.
"""
