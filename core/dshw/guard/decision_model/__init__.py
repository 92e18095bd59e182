"""The decision client: yes/no, choice and score questions, answered with probabilities."""
