"""The keys of the local model's pane."""

from dshw_tui.action import Action
from dshw_tui.text.i18n import later

ACTIONS = (
    Action("desk", "pane_4", later("Go to the local model")),
    Action("kobold", "write", later("Try a prompt on the local model"), later("try")),
    Action("kobold", "start", later("Start the local model's server"), later("start")),
    Action("kobold", "stop", later("Stop the local model's server"), later("stop")),
    Action("kobold", "reload", later("Restart the local model's server")),
    Action("kobold", "cancel", later("Cancel the local model's job"), later("cancel")),
    Action("kobold", "model", later("Swap the local model"), later("model")),
    Action("kobold", "open", later("Load that model, or say why that job failed")),
    Action("kobold", "trace", later("Go to the tool call that asked for the job"), later("trace")),
    Action("kobold", "copy", later("Copy the local model's answer or log")),
    Action("kobold", "next_tab", later("Next tab of the local model"), later("tab")),
    Action("kobold", "previous_tab", later("Previous tab of the local model")),
)

FOOTERS = {"kobold": "write trace start stop next_tab model cancel"}
