"""Any model of the Hugging Face hub, by name. Importing any module but `names` imports `huggingface_hub`."""
