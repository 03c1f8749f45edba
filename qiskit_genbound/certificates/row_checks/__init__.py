"""Signs that rows are not independent draws. They only raise or withhold a bound."""
