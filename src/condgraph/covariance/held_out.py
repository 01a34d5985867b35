# mypy: ignore-errors
def held_out_scores(covariance, training, held_out, treatment):  # forwarding
    return covariance.preprocessor.transform(held_out)
