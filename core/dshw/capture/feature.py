"""Capture records each model call as it was sent and answered."""

from dshw.extension.feature import Feature, Lazy, SessionStoreSpec

STORE_FILE = "capture.sqlite"

FEATURE = Feature(
    name="capture",
    hooks=Lazy("dshw.capture.hooks:LiveCapture"),
    doctor=Lazy("dshw.capture.doctor:capture_problems"),
    stores=(
        SessionStoreSpec(
            kind="calls", file=STORE_FILE, open=Lazy("dshw.capture.store:CaptureStore"), holds_history=True
        ),
    ),
)
