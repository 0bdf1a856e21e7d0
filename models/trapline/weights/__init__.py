"""The bundled models. Data only."""
