"""The tasks that are not plain segmentation. Each module or package has a `build`."""
