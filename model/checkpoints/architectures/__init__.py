"""The Hugging Face architectures, one per module. `ARCHITECTURES` in `hugging_face.py` lists them."""
