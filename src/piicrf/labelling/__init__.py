"""From unlabelled texts to Label Studio tasks: what the models find, and what a person should see."""
