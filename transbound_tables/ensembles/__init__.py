"""From voters' predictions to bounds on their vote."""
