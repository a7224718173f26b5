"""`diff --exact`: how two recordings differ in content, field by field and in stored order."""
