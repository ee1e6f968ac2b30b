"""The CRF's arithmetic: Viterbi and span probabilities for detection, and the partition function for training."""
