"""Lesson files, the bundled course, and the equations and source code that lessons show. See docs/lesson-files.md."""
