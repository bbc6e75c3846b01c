"""Files of arrays and JSON, in which estimators and face models are saved without pickle."""
