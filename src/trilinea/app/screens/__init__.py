"""The screens. Each module has a `show` that builds one."""
