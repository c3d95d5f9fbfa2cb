"""Beyond the table's bound: certificates, planning, gradients, and other bounds."""
