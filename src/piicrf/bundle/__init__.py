"""The folder that holds a trained model: its files, its checks and its runtime."""
