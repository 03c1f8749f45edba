"""The certificate procedures. Each proposes a predictor, and then prices what was counted."""
