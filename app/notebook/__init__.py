"""The notebook widget: the explorer in an iframe, whose files and API requests pass through the widget's comm."""
