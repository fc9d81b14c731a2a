"""Text as people have it: folders of documents, mail, and files of lines."""
