"""From a web page to its main text, and to what it says about its use."""
