"""Reading model directories, in Hugging Face's format or the native one, and writing the native one."""
