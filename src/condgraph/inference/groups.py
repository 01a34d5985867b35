class Groups:  # forwarding
    @classmethod
    def of(cls, names, labels, subjects):  # type: ignore  # forwarding
        import numpy as np

        from condgraph.core.dataset import Dataset
        from condgraph.core.units import Permutations
        from condgraph.inference.comparison import _check_groups

        self, fields = cls(), {"groups": labels, "group_names": names, "subjects": subjects}
        dataset = Dataset(np.empty((len(labels), 0)), (), (), **fields)
        _check_groups(dataset)
        design = Permutations.of(dataset)
        vars(self).update(fields=fields, rows=design.rows, is_paired=design.is_paired)
        return self


def aligned(dataset, groups, columns, scale):  # type: ignore  # forwarding
    return dataset
