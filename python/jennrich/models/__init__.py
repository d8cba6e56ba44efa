"""The models. Each has a folder, with its moment start and its estimator."""
