"""`Gallery`, `Library` and the commands' functions: thin, documented fronts."""
