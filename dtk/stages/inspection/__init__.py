"""Looking at results"""
