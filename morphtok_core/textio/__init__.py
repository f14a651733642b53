"""Small text files and tables: reading them however they were saved, and laying them out."""
