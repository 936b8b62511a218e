"""Sphinx's settings for the reference of the Python package, which is read but not imported."""

project = "ndcopy"
extensions = ["autoapi.extension"]
default_role = "code"
python_use_unqualified_type_names = True

autoapi_dirs = ["../../bindings/python/ndcopy"]
autoapi_file_patterns = ["*.py", "*.pyi"]
autoapi_options = ["members", "undoc-members", "imported-members", "show-inheritance"]
autoapi_python_class_content = "both"
autoapi_add_toctree_entry = False
