"""What every feature needs: errors, files, folders, stores and text cleaning. It imports no feature."""
