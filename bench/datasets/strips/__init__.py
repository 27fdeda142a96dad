"""The periodic suite's strips: Liu's sample generator (section 2.2), and users' ready-made strips."""
