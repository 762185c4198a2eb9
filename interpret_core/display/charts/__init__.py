"""The kinds of chart, and the style that they share."""
