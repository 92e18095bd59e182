from dshw_tui.ui.interface import WorkbenchBase as WorkbenchBase
from dshw_tui.ui.interface import workbench_of
from dshw_tui.ui.pane import Pane as Pane
from dshw_tui.ui.workers import CancelledError as CancelledError
from dshw_tui.ui.workers import in_thread as in_thread
from dshw_tui.ui.workers import rest as rest

shell_of = workbench_of
