"""The loops of the tuned model. They lie apart, as a change in their folder has them compiled afresh."""
