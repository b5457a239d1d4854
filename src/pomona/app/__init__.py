"""The browser app: it keeps a folder open, calls the library, and shows the answers."""
