"""What every other folder needs: errors, files, workers, settings and names."""
