"""`dshw repair`, and the screen that shows what a repair keeps, changes and loses."""
