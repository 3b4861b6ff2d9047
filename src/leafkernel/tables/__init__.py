"""The one policy for tables: files, columns, and values that go with the rows.

`Columns` reads what the user passed into a `Table` of codes, once. An `Encoder` turns
codes into a model's columns, and is fitted again in each fold, since it may look at y.
"""

from leafkernel.tables.columns import Columns, Table, read_matrix, read_target
from leafkernel.tables.encoder import AsGiven, Encoder, without_far_values
from leafkernel.tables.files import find_cells, read_table
from leafkernel.tables.frames import check_order, is_frame, read_frame, read_series
