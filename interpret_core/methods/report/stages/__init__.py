"""The stages of a report. `base.Stage` says what one is, and `ReportResult` lists them."""
