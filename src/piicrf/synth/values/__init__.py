"""What fills the slots: one maker for each personal type and each harmless slot."""
